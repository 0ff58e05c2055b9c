image:
  # Required. Build the repository's Dockerfile, and push it to a registry of yours.
  repository: ""
  # Default: the chart's appVersion. Quote one such as "1.10" or "007", which YAML would read as another number.
  tag: ""
  pullSecrets: []

# Required: diffgate.toml, with a `database_url`, a `results_url` and a key. It goes into a
# ConfigMap, so write secrets as ${NAME}. Start from deploy/diffgate.toml.
config: ""

# The name of a Secret whose entries become environment variables: one for each ${NAME} in `config`.
existingSecret: ""
# Or else the entries of one that the chart makes.
secrets: {}
# Variables that are no secret, in every pod, such as {AWS_REGION: eu-west-1}.
env: {}

# For `credentials = "ambient"`: the name of the pods' ServiceAccount.
serviceAccountName: ""
serviceAccount:
  # Whether the chart makes it. It then needs no name.
  create: false
  # Such as eks.amazonaws.com/role-arn, iam.gke.io/gcp-service-account or azure.workload.identity/client-id.
  annotations: {}

# How long a pod that is told to stop goes on with its jobs, before it hands them back.
drainSeconds: 60

service:
  type: ClusterIP
  port: 8080

ingress:
  enabled: false
  className: ""
  # Required, if it is enabled.
  host: ""
  # Under any other path, the controller must strip it and send X-Forwarded-Prefix.
  path: /
  pathType: Prefix
  # The name of a Secret with the host's certificate.
  tlsSecret: ""
  # Have the controller allow long waits and large bodies, and buffer neither bodies nor answers.
  annotations: {}

api:
  replicas: 2
  # diffgate's own bound. The limit below also has room for request bodies, pages and dbt.
  memory: 256MiB
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  spill:
    emptyDir: {sizeLimit: 1Gi}
  spillRequest: 1Gi
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}
  # AKS's workload identity needs {azure.workload.identity/use: "true"}, here and for the workers.
  podLabels: {}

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
  # The `ephemeral-storage` that a pod requests, if `spill` is an emptyDir and `resources` names none.
  # A node that runs out of disk first evicts pods that use more, so raise it to what your jobs spill.
  spillRequest: 10Gi
  # An update needs no room for one more worker. Jobs wait in the queue meanwhile.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  # A headless Service, by which Prometheus finds each worker's /metrics.
  metrics:
    enabled: true
    annotations: {}
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}
  podLabels: {}

# For key files, certificates or a dbt project, in every pod.
extraVolumes: []
extraVolumeMounts: []
