image:
  # Required. Build the repository's Dockerfile, and push it to a registry of yours.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullSecrets: []

# Required: diffgate.toml, with a `database_url`, a `results_url` and a key. It goes into a
# ConfigMap, so write secrets as ${NAME}. Start from deploy/diffgate.toml.
config: ""

# The name of a Secret whose entries become environment variables: one for each ${NAME} in `config`.
existingSecret: ""
# Or else the entries of one that the chart makes.
secrets: {}

# For `credentials = "ambient"`.
serviceAccountName: ""

# How long a pod that is told to stop goes on with its jobs, before it hands them back.
drainSeconds: 60

service:
  type: ClusterIP
  port: 8080

api:
  replicas: 2
  # diffgate's own bound. The limit below also has room for request bodies, pages and dbt.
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
  # Jobs that each pod runs at once.
  jobs: 2
  memory: 2GiB
  resources:
    requests: {cpu: "2", memory: 2560Mi}
    limits: {memory: 2560Mi}
  # Any volume source, such as `ephemeral`. It must be a disk, and not memory.
  spill:
    emptyDir: {sizeLimit: 50Gi}
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}

# For key files, certificates or a dbt project, in every pod.
extraVolumes: []
extraVolumeMounts: []
