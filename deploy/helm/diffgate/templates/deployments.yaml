{{- range $role, $own := dict "api" .Values.api "worker" .Values.worker }}
{{- $env := $.Values.env | default dict }}
{{- if hasKey $env "DIFFGATE_DRAIN_SECONDS" }}
{{- fail "give `drainSeconds` and not DIFFGATE_DRAIN_SECONDS, since the pods' grace period follows it" }}
{{- end }}
{{- $hasTls := or (regexMatch `(?m)^\s*tls_cert\s*=` $.Values.config) (hasKey $env "DIFFGATE_TLS_CERT") }}
{{- $scheme := ternary "HTTPS" "HTTP" (and $hasTls (eq $role "api")) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "diffgate.name" $ }}-{{ $role }}
  labels: {{- include "diffgate.labels" $ | nindent 4 }}
spec:
  replicas: {{ $own.replicas }}
  {{- with $own.strategy }}
  {{- /* Helm merges the default's `rollingUpdate` in, which Recreate must not have. */}}
  strategy: {{ ternary (pick . "type") . (eq (.type | default "") "Recreate") | toJson }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "diffgate.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      labels:
        {{- include "diffgate.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $role }}
        {{- /* The selector's own labels stay. */}}
        {{- include "diffgate.texts" (omit ($own.podLabels | default dict) "app.kubernetes.io/name" "app.kubernetes.io/instance" "app.kubernetes.io/component") | indent 8 }}
      annotations:
        # diffgate reads its configuration once, so a change must replace the pods.
        checksum/config: {{ list $.Values.config $.Values.secrets | toJson | sha256sum }}
        {{- include "diffgate.texts" $own.podAnnotations | indent 8 }}
    spec:
      {{- with include "diffgate.serviceAccount" $ }}
      serviceAccountName: {{ . }}
      {{- end }}
      automountServiceAccountToken: false
      # Their DIFFGATE_* variables would be taken for settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $.Values.drainSeconds 20 }}
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: diffgate
          image: {{ required "give `image.repository`" $.Values.image.repository }}:{{ include "diffgate.text" $.Values.image.tag | default $.Chart.AppVersion }}
          {{- if eq $role "api" }}
          args: [serve, --workers=0, --memory={{ $own.memory }}]
          # Until the Service has stopped sending calls here.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          {{- else }}
          args: [worker, --workers={{ $own.jobs }}, --memory={{ $own.memory }}]
          {{- end }}
          env:
            - {name: DIFFGATE_DRAIN_SECONDS, value: {{ $.Values.drainSeconds | int | quote }}}
            {{- range $name, $value := $env }}
            - {name: {{ quote $name }}, value: {{ include "diffgate.text" $value | quote }}}
            {{- end }}
          {{- if or $.Values.existingSecret $.Values.secrets }}
          envFrom:
            - secretRef:
                name: {{ $.Values.existingSecret | default (include "diffgate.name" $) }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          # Long enough for a migration.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          resources: {{ include "diffgate.resources" $own }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/diffgate, readOnly: true}
            - {name: spill, mountPath: /var/lib/diffgate}
            - {name: tmp, mountPath: /tmp}
            {{- with $.Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "diffgate.name" $ }}
        - name: spill
          {{- /* Helm merges the default in beside another source. */}}
          {{- omit $own.spill "emptyDir" | default $own.spill | toYaml | nindent 10 }}
        - {name: tmp, emptyDir: {}}
        {{- with $.Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
