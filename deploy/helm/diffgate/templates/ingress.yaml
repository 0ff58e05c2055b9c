{{- if (.Values.ingress).enabled }}
{{- $own := .Values.ingress }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "diffgate.name" . }}
  labels: {{- include "diffgate.labels" . | nindent 4 }}
  {{- with $own.annotations }}
  annotations: {{- include "diffgate.texts" . | indent 4 }}
  {{- end }}
spec:
  {{- with $own.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $own.tlsSecret }}
  tls:
    - {hosts: [{{ quote $own.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ required "give `ingress.host`" $own.host | quote }}
      http:
        paths:
          - path: {{ $own.path | default "/" | quote }}
            pathType: {{ $own.pathType | default "Prefix" }}
            backend:
              service:
                name: {{ include "diffgate.name" . }}
                port: {name: http}
{{- end }}
