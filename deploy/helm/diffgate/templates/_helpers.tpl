{{- define "diffgate.name" -}}
{{ ternary .Release.Name (printf "%s-diffgate" .Release.Name) (contains "diffgate" .Release.Name) | trunc 56 | trimSuffix "-" }}
{{- end }}

{{- define "diffgate.labels" -}}
app.kubernetes.io/name: diffgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* Helm reads a file's numbers as floats, and would print 20261228 as 2.0261228e+07. */}}
{{- define "diffgate.text" -}}
{{ if kindIs "float64" . }}{{ toJson . }}{{ else if not (kindIs "invalid" .) }}{{ . }}{{ end }}
{{- end }}

{{- /* A map's entries, as text: Kubernetes takes no number or boolean for a label or an annotation. */}}
{{- define "diffgate.texts" -}}
{{- range $name, $value := . }}
{{ quote $name }}: {{ include "diffgate.text" $value | quote }}
{{- end }}
{{- end }}

{{- define "diffgate.serviceAccount" -}}
{{ .Values.serviceAccountName | default (ternary (include "diffgate.name" .) "" (not (empty (.Values.serviceAccount).create))) }}
{{- end }}

{{- /* Of the API or of the workers. */}}
{{- define "diffgate.resources" -}}
{{- $all := deepCopy (.resources | default dict) }}
{{- $requests := $all.requests | default dict }}
{{- $isNamed := or (hasKey $requests "ephemeral-storage") (hasKey ($all.limits | default dict) "ephemeral-storage") }}
{{- if and .spillRequest (not $isNamed) (not (omit .spill "emptyDir")) }}
{{- $_ := set $all "requests" (set $requests "ephemeral-storage" .spillRequest) }}
{{- end }}
{{- toJson $all }}
{{- end }}
