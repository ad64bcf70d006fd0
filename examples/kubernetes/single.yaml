# One node with its own disk. First:
#   kubectl create secret generic tollboard --from-literal=token="$(tollboard token)"
apiVersion: v1
kind: ConfigMap
metadata:
  name: tollboard
data:
  tollboard.yaml: |
    policies:
      api:
        limits: [{limit: 100, window: 1m}]
    leaderboards:
      arena: {periods: [all, week]}
---
apiVersion: v1
kind: Service
metadata:
  name: tollboard
  labels: {app.kubernetes.io/name: tollboard}
spec:
  selector: {app.kubernetes.io/name: tollboard}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tollboard
spec:
  replicas: 1 # Replicas would not share state: for several, see fleet.yaml.
  serviceName: tollboard
  selector:
    matchLabels: {app.kubernetes.io/name: tollboard}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tollboard}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tollboard
          image: tollboard:latest # Built from the Dockerfile; name your registry.
          env:
            - {name: TOLLBOARD_CONFIG, value: /etc/tollboard/tollboard.yaml}
            - name: TOLLBOARD_TOKEN
              valueFrom:
                secretKeyRef: {name: tollboard, key: token}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi} # The default --max-memory is derived from this.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 600 # Ten minutes to load the data.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            # Mount the entire volume: Kubernetes never updates a subPath.
            - {name: config, mountPath: /etc/tollboard, readOnly: true}
      volumes:
        - name: config
          configMap: {name: tollboard}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
