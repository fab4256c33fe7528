# A Java service with heaptap beside it. The application's image stays as it is, but must be built on glibc.
# Replace the two images; the Dockerfile in this folder builds heaptap's.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9779"
    spec:
      securityContext:
        # Snapshot files have mode 0600, so the sidecar runs as the JVM's user.
        runAsUser: 1000
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - name: heaptap-agent
          emptyDir: {}
        # Outlives a restart of the JVM, and so keeps the history of the run that failed.
        - name: heaptap-data
          emptyDir: {}
      initContainers:
        - name: copy-agent
          image: registry.example.com/heaptap
          command: [cp, /usr/local/lib/heaptap/libheaptap.so, /opt/heaptap/]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: heaptap-agent, mountPath: /opt/heaptap }
      containers:
        - name: shop
          image: registry.example.com/shop
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          env:
            - name: JAVA_TOOL_OPTIONS
              value: -agentpath:/opt/heaptap/libheaptap.so=file=/var/lib/heaptap/shop-%p.htap
          volumeMounts:
            - { name: heaptap-agent, mountPath: /opt/heaptap, readOnly: true }
            - { name: heaptap-data, mountPath: /var/lib/heaptap }
        # It has no readiness probe: a monitor must not take the application out of service.
        - name: heaptap
          image: registry.example.com/heaptap
          args: [serve, /var/lib/heaptap, --listen, ":9779"]
          ports:
            - { name: heaptap, containerPort: 9779 }
          resources:
            requests: { cpu: 10m, memory: 64Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: heaptap-data, mountPath: /var/lib/heaptap, readOnly: true }
