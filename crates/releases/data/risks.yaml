# A step has a risk if it takes `component` from a version older than `below` to `reaches` or newer.
# CONTRIBUTING.md describes the fields.
- id: etcd-3.6
  component: etcd
  below: 3.5.26
  reaches: 3.6.0
  exposure: etcdMember
  summary: >-
    etcd goes to 3.6 without having run 3.5.26. Members that were removed long ago can then return and stop the cluster.
  wayRound: Run a release with etcd 3.5.26 or a later 3.5 on every server first
  source: https://github.com/k3s-io/k3s/pull/13493

- id: etcd-3.7
  component: etcd
  below: 3.6.11
  reaches: 3.7.0
  exposure: etcdMember
  summary: etcd goes to 3.7 without having run 3.6.11, which its upgrade guide requires.
  wayRound: Run a release with etcd 3.6.11 or a later 3.6 on every server first
  source: https://etcd.io/docs/v3.7/upgrades/upgrade_3_7/

- id: traefik-3
  distribution: k3s
  component: traefik
  below: 3.0.0
  reaches: 3.0.0
  exposure:
    chartConfig: {names: [traefik]}
  summary: >-
    Traefik goes from 2 to 3, and a HelmChartConfig customizes it. Values for the old chart, a pinned v2 image and
    objects of the group traefik.containo.us can stop working.
  wayRound: Update the HelmChartConfig for Traefik 3, and move the objects of traefik.containo.us to traefik.io
  source: https://github.com/k3s-io/k3s/issues/11744

- id: traefik-chart-40
  component: traefik
  below: 3.7.0
  reaches: 3.7.0
  exposure:
    chartConfig: {names: [traefik, rke2-traefik], key: kubernetesIngressNginx}
  summary: >-
    Traefik's chart goes to version 40, which renames the provider kubernetesIngressNginx. A HelmChartConfig still uses
    the old name.
  wayRound: Rename the key to kubernetesIngressNGINX in the HelmChartConfig when you upgrade
  source: https://github.com/rancher/rke2-docs/blob/main/docs/reference/ingress_migration.md

- id: cgroup-v1
  component: kubernetes
  below: 1.35.0
  reaches: 1.35.0
  exposure:
    operatingSystem:
      names: [CentOS Linux 7, CentOS Linux 8, CentOS Stream 8, Red Hat Enterprise Linux Server 7,
        Red Hat Enterprise Linux 8, Rocky Linux 8, AlmaLinux 8, Oracle Linux Server 7, Oracle Linux Server 8,
        Ubuntu 18.04, Ubuntu 20.04, Debian GNU/Linux 10]
      unlessOff: fail-cgroupv1
  summary: From 1.35 the kubelet does not start on cgroup v1, which is the default of this node's operating system.
  wayRound: >-
    Run `stat -fc %T /sys/fs/cgroup` on the node. Unless it prints cgroup2fs, boot the node with cgroup v2, or set
    failCgroupV1 to false in the kubelet's configuration
  source: https://github.com/kubernetes/kubernetes/blob/master/CHANGELOG/CHANGELOG-1.35.md
