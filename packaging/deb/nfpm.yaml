# dist.sh runs nfpm in a folder that install.sh has filled.
name: scalesync
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
maintainer: scalesync <scalesync@example.com>
description: |
  Keep autoscaling settings equal to YAML in Git
  scalesync watches Kubernetes, AWS, Google Cloud and Azure, writes only the fields
  that differ from Git, and records who changed what.
depends: [ca-certificates, git, openssh-client, systemd | systemd-standalone-sysusers]
suggests: [gnupg]
contents:
- {src: usr, dst: /usr, type: tree}
- {src: etc/scalesync/scalesync.yaml, dst: /etc/scalesync/scalesync.yaml, type: config|noreplace}
- {src: etc/scalesync/scalesync.env, dst: /etc/scalesync/scalesync.env, type: config|noreplace}
scripts:
  postinstall: deb/postinst
  preremove: deb/prerm
  postremove: deb/postrm
