apiVersion: v1
kind: Service
metadata:
  name: {{ include "diffgate.name" . }}
  labels: {{- include "diffgate.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "diffgate.labels" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
{{- if (.Values.worker.metrics).enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "diffgate.name" . }}-worker
  labels:
    {{- include "diffgate.labels" . | nindent 4 }}
    app.kubernetes.io/component: worker
  {{- with .Values.worker.metrics.annotations }}
  annotations: {{- include "diffgate.texts" . | indent 4 }}
  {{- end }}
spec:
  clusterIP: None
  # A worker that has lost its database is the one to look at.
  publishNotReadyAddresses: true
  selector:
    {{- include "diffgate.labels" . | nindent 4 }}
    app.kubernetes.io/component: worker
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- end }}
