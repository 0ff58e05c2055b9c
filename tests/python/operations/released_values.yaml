# The defaults of chart 0.1.0, which `helm upgrade --reuse-values` keeps in place of today's.
image:
  repository: ""
  tag: ""
  pullSecrets: []
config: ""
existingSecret: ""
secrets: {}
serviceAccountName: ""
drainSeconds: 60
service:
  type: ClusterIP
  port: 8080
api:
  replicas: 2
  memory: 256MiB
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  spill:
    emptyDir: {sizeLimit: 1Gi}
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}
worker:
  replicas: 2
  jobs: 2
  memory: 2GiB
  resources:
    requests: {cpu: "2", memory: 2560Mi}
    limits: {memory: 2560Mi}
  spill:
    emptyDir: {sizeLimit: 50Gi}
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}
extraVolumes: []
extraVolumeMounts: []
