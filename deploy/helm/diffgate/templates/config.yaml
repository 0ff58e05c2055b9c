apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "diffgate.name" . }}
  labels: {{- include "diffgate.labels" . | nindent 4 }}
data:
  diffgate.toml: {{ required "give `config`, as with --set-file config=diffgate.toml" .Values.config | quote }}
{{- if not (and (regexMatch `(?m)^\s*database_url\s*=` .Values.config) (regexMatch `(?m)^\s*results_url\s*=` .Values.config)) }}
{{- fail "`config` needs a `database_url` and a `results_url`, or each pod would have jobs of its own" }}
{{- end }}
{{- if .Values.secrets }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "diffgate.name" . }}
  labels: {{- include "diffgate.labels" . | nindent 4 }}
stringData: {{- include "diffgate.texts" .Values.secrets | indent 2 }}
{{- end }}
