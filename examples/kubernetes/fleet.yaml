# Stateless nodes on a Valkey or Redis that you run. First:
#   kubectl create secret generic tollboard --from-literal=token="$(tollboard token)" \
#     --from-literal=store=redis://valkey:6379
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
kind: Deployment
metadata:
  name: tollboard
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: tollboard}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tollboard}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tollboard
          image: tollboard:latest # Built from the Dockerfile; name your registry.
          env:
            - {name: TOLLBOARD_CONFIG, value: /etc/tollboard/tollboard.yaml}
            - name: TOLLBOARD_TOKEN
              valueFrom:
                secretKeyRef: {name: tollboard, key: token}
            - name: TOLLBOARD_STORE
              valueFrom:
                secretKeyRef: {name: tollboard, key: store}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 256Mi}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          lifecycle:
            preStop:
              sleep: {seconds: 5} # Keep serving until the Service has removed this pod.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # Mount the entire volume: Kubernetes never updates a subPath.
            - {name: config, mountPath: /etc/tollboard, readOnly: true}
      volumes:
        - name: config
          configMap: {name: tollboard}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tollboard
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tollboard}
