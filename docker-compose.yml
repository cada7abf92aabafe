# A lab: the daemon, Kubernetes, a Git repository and three clouds. Start one of:
#
#   docker compose --profile simulator up --build --wait
#   LOCALSTACK_AUTH_TOKEN=... docker compose --profile localstack up --build --wait
#
# docs/compose.md says what to try, and what has not been run in containers.
name: scalesync

services:
  scalesync:
    build: .
    image: scalesync:dev
    environment:
      SCALESYNC_CONFIG: /lab/scalesync.yaml
      AWS_ACCESS_KEY_ID: scalesync
      AWS_SECRET_ACCESS_KEY: scalesync
      AWS_EC2_METADATA_DISABLED: "true"
    volumes:
    - ./configs/compose/scalesync.yaml:/lab/scalesync.yaml:ro
    - ./configs/compose/token:/lab/token:ro
    - repo:/lab/repo
    - kube:/lab/kube:ro
    - state:/var/lib/scalesync
    network_mode: service:gcp
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9464/readyz"]
      interval: 2s
      retries: 30
    stop_grace_period: 1m
    depends_on:
      seed-git: {condition: service_completed_successfully}
      seed-kubernetes: {condition: service_completed_successfully}
      gcp: {condition: service_healthy}
      azure: {condition: service_healthy}
      localstack: {condition: service_healthy, required: false}
      simulator: {condition: service_healthy, required: false}

  seed-git:
    build: {context: ., target: lab}
    entrypoint: [/seed/seed-git.sh, /policies, /lab/repo]
    volumes:
    - ./configs/compose:/seed:ro
    - ./configs/policies:/policies:ro
    - repo:/lab/repo

  # A control plane with no node: it needs no privileges, and pods stay pending.
  k3s:
    image: &k3s rancher/k3s:v1.34.3-k3s1
    command:
    - server
    - --tls-san=k3s
    - --disable-agent
    - --disable-cloud-controller
    - --disable-network-policy
    - --disable=coredns,local-storage,metrics-server,servicelb,traefik
    - --egress-selector-mode=disabled
    - --flannel-backend=none
    volumes:
    - k3s-config:/etc/rancher/k3s
    - k3s-data:/var/lib/rancher/k3s
    healthcheck:
      test: [CMD, kubectl, get, --raw, /readyz]
      interval: 2s
      retries: 90

  seed-kubernetes:
    image: *k3s
    entrypoint: [/seed/seed-kubernetes.sh, /etc/rancher/k3s/k3s.yaml, "https://k3s:6443", /lab/kube/config]
    volumes:
    - ./configs/compose:/seed:ro
    - k3s-config:/etc/rancher/k3s:ro
    - kube:/lab/kube
    depends_on:
      k3s: {condition: service_healthy}

  # Auto Scaling and CloudTrail are in LocalStack's paid plans only.
  localstack:
    profiles: [localstack]
    image: localstack/localstack:2026.08.3
    environment:
      LOCALSTACK_AUTH_TOKEN: ${LOCALSTACK_AUTH_TOKEN:-}
      EC2_VM_MANAGER: mock # instances are records, not containers
    volumes:
    - ./configs/compose/seed-aws.sh:/etc/localstack/init/ready.d/seed-aws.sh:ro
    networks:
      default: {aliases: [aws]}
    ports: ["127.0.0.1:4566:4566"]
    healthcheck:
      test: [CMD-SHELL, "curl -fs http://127.0.0.1:4566/_localstack/init/ready | grep -q SUCCESSFUL"]
      interval: 2s
      retries: 90

  # Any access key is a user of that name; the key "console" is a console session.
  simulator:
    profiles: [simulator]
    build: {context: ., target: lab}
    entrypoint:
    - awssim
    - -listen=:4566
    - -group=web:2:20
    - -console-user=console=arn:aws:sts::111122223333:assumed-role/oncall/console-user
    networks:
      default: {aliases: [aws]}
    ports: ["127.0.0.1:4566:4566"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:4566/health"]
      interval: 2s
      retries: 30

  # The daemon sends a token without TLS only on loopback. So it and azure join this
  # service's network, and their ports are published here.
  gcp:
    build: {context: ., target: lab}
    entrypoint: [gcpsim, "-listen=:4567", "-group=zones/us-central1-a/web:3"]
    ports: ["127.0.0.1:4567:4567", "127.0.0.1:4568:4568", "127.0.0.1:9464:9464"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:4567/health"]
      interval: 2s
      retries: 30

  azure:
    build: {context: ., target: lab}
    entrypoint: [azuresim, "-listen=:4568", "-scale-set=shop/web:3"]
    network_mode: service:gcp
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:4568/health"]
      interval: 2s
      retries: 30

volumes:
  k3s-config:
  k3s-data:
  kube:
  repo:
  state:
