# Three replicas on one S3 root. Set the image and the root, and create the
# secrets as docs/deploy.md shows.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: javelin
spec:
  replicas: 3
  selector:
    matchLabels: {app: javelin}
  template:
    metadata:
      labels: {app: javelin}
    spec:
      # Kubernetes would set JAVELIN_* variables for the service, which Javelin reads as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: javelin
          image: javelin:latest
          args:
            - serve
            - s3://bucket/prefix
            - --auth-file=/secrets/users.json
            - --secret-file=/secrets/secret
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --cache-dir=/cache
            - --cache-dir-size=10GiB
            - --cache-size=1GiB
            - --memory-limit=2GiB
          envFrom:
            - secretRef: {name: javelin-aws, optional: true}
          ports:
            - {name: flight, containerPort: 32010}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # New connections keep coming until every node has dropped the endpoint.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: cache, mountPath: /cache}
            - {name: spill, mountPath: /tmp}
      volumes:
        - name: secrets
          secret: {secretName: javelin}
        - name: tls
          secret: {secretName: javelin-tls}
        - name: cache
          emptyDir: {sizeLimit: 11Gi}
        - name: spill
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: javelin
spec:
  selector: {app: javelin}
  ports:
    - {name: flight, port: 32010, targetPort: flight}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: javelin
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: javelin}
