{{- if (.Values.serviceAccount).create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "diffgate.serviceAccount" . }}
  labels: {{- include "diffgate.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- include "diffgate.texts" . | indent 4 }}
  {{- end }}
{{- end }}
