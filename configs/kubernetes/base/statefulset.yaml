apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: scalesync
  labels: {app.kubernetes.io/name: scalesync}
spec:
  # One daemon serves a target. A second replica would repeat its writes.
  replicas: 1
  # Under OrderedReady, a pod that never gets ready is never replaced, so corrected
  # settings would do nothing. A new pod still waits until the old one is gone.
  podManagementPolicy: Parallel
  serviceName: scalesync
  selector:
    matchLabels: {app.kubernetes.io/name: scalesync}
  template:
    metadata:
      labels: {app.kubernetes.io/name: scalesync}
    spec:
      serviceAccountName: scalesync
      # Service links would set SCALESYNC_* variables.
      enableServiceLinks: false
      # Writes in flight get up to 45s.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: scalesync
        image: scalesync:dev
        args: [run]
        env:
        - name: GIT_SSH_COMMAND
          value: ssh -i /etc/scalesync-ssh/key -o UserKnownHostsFile=/etc/scalesync-ssh/known_hosts -o BatchMode=yes
        envFrom:
        - secretRef: {name: scalesync-env, optional: true}
        ports:
        - {name: metrics, containerPort: 9464}
        startupProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 2
          failureThreshold: 60
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          timeoutSeconds: 5
        resources:
          requests: {cpu: 50m, memory: 128Mi}
          limits: {memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: state, mountPath: /var/lib/scalesync}
        - {name: settings, mountPath: /etc/scalesync, readOnly: true}
        - {name: ssh, mountPath: /etc/scalesync-ssh, readOnly: true}
        - {name: tmp, mountPath: /tmp}
      volumes:
      - name: settings
        configMap: {name: scalesync}
      - name: ssh
        secret: {secretName: scalesync-ssh, optional: true, defaultMode: 0440}
      - name: tmp
        emptyDir: {}
  volumeClaimTemplates:
  - metadata:
      name: state
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 2Gi}
