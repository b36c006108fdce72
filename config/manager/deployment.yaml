apiVersion: apps/v1
kind: Deployment
metadata:
  name: planwatch
  namespace: planwatch
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: planwatch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: planwatch}
    spec:
      serviceAccountName: planwatch
      # A Service named planwatch would add PLANWATCH_* variables, the prefix of the flags.
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      # It must find a node in the middle of an upgrade, even in a cluster of one.
      tolerations:
      - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
      - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
      - {key: CriticalAddonsOnly, operator: Exists}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: planwatch
        image: planwatch:0.3.0
        args: [run, "--listen=:8080"]
        env:
        # It lists the cluster's pods only if they fit in this.
        - name: PLANWATCH_MEMORY_LIMIT
          valueFrom:
            resourceFieldRef: {resource: limits.memory}
        ports:
        - {name: metrics, containerPort: 8080}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          timeoutSeconds: 5
        resources:
          requests: {cpu: 10m, memory: 64Mi}
          limits: {memory: 384Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
