#!/bin/sh
# Plays rancher/k3s-upgrade, for a node whose "k3s" is the kubelet that /etc/version names.
set -eu
target=$(echo "$SYSTEM_UPGRADE_PLAN_LATEST_VERSION" | sed 's/-k3s/+k3s/')

servers_are_done() {
  applying=$(kubectl get plan "$1" -o 'jsonpath={.status.applying}') && [ -z "$applying" ] &&
    [ "$(kubectl get nodes -l node-role.kubernetes.io/control-plane \
      -o 'jsonpath={range .items[*]}{.status.nodeInfo.kubeletVersion}{"\n"}{end}' | sort -u)" = "$target" ]
}

if [ "$1" = prepare ]; then
  until servers_are_done "$2"; do
    echo "waiting for $2"
    sleep 3
  done
elif [ -e /host/etc/upgrade-hook ]; then
  # A scenario's own ending, such as a failure.
  . /host/etc/upgrade-hook
elif [ "$(cat /host/etc/version)" != "$target" ]; then
  echo "$target" > /host/etc/version
  # A kubelet that is ended while it starts this container takes the container with it. It links the log afterwards.
  until [ -L /host/var/log/containers/"$SYSTEM_UPGRADE_POD_NAME"_*_upgrade-*.log ]; do sleep 0.2; done
  kill $(pidof kubelet)
fi
