# The daemon's settings in docker-compose.yml, which mounts this file in /lab.
state_dir: /var/lib/scalesync
listen: ":9464"
source:
  url: repo
  interval: 2s
targets:
- name: prod
  path: kubernetes
  mode: enforce
  grace: 0s
  kubernetes: {kubeconfig: kube/config, namespaces: [shop]}
- name: aws
  path: aws
  mode: enforce
  grace: 0s
  # LocalStack and the simulator both answer to this name.
  aws: {region: us-east-1, endpoint: "http://aws:4566", interval: 2s, cloudtrail_interval: 10s}
# These two simulators share the daemon's loopback, and take any token as a user's name.
- name: gcp
  path: gcp
  mode: enforce
  grace: 0s
  gcp: {project: shop-prod, endpoint: "http://127.0.0.1:4567", token_file: token, interval: 2s, audit_log_interval: 10s}
- name: azure
  path: azure
  mode: enforce
  grace: 0s
  azure:
    subscription: 00000000-0000-0000-0000-000000000000
    endpoint: http://127.0.0.1:4568
    token_file: token
    interval: 2s
    audit_log_interval: 10s
