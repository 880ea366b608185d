# One `dvc repro` on a Ray cluster of its own, for KubeRay 1.6 or later. docs/clusters.md says what it expects.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: icdlab
spec:
  entrypoint: dvc --cd /workspace repro  # one command: KubeRay pastes it into a shell unquoted
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}  # KubeRay makes a fresh one
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}  # the stages run here, and the trials do not
      template:
        metadata: &labels
          labels: {app: icdlab}
        spec:
          automountServiceAccountToken: false
          securityContext: &user
            runAsNonRoot: true
            runAsUser: 1000
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: head
              image: icdlab:cpu
              securityContext: &unprivileged
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              envFrom: &s3-login
                - secretRef: {name: icdlab-s3}
              resources:
                limits: {cpu: "4", memory: 32Gi}
              volumeMounts:
                - {name: workspace, mountPath: /workspace}
          volumes:
            - name: workspace
              persistentVolumeClaim: {claimName: icdlab-workspace}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          metadata: *labels
          spec:
            automountServiceAccountToken: false
            securityContext: *user
            containers:
              - name: worker
                image: icdlab:cuda
                securityContext: *unprivileged
                envFrom: *s3-login
                resources:
                  limits: {cpu: "8", memory: 48Gi, nvidia.com/gpu: "1"}
---
# The nodes answer each other. Others reach only the head's job API, which asks for the token.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: icdlab
spec:
  podSelector:
    matchLabels: {app: icdlab}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: icdlab}
    - ports: [{port: 8265}]
