# The first process of a node. Its arguments are the node's folder, the folder of its programs, and its name.
set -eu
root=$1 programs=$2
"$programs/busybox" hostname "$3"

# pivot_root takes only a mount point.
mount --bind "$root" "$root"
cd "$root"
mkdir -p dev opt/node outside proc run sys tmp usr var
for folder in dev sys usr; do mount --rbind "/$folder" "$folder"; done
for folder in bin lib lib64 sbin; do ln -sfn "usr/$folder" "$folder"; done
ln -sfn /run var/run
mount --bind "$programs" opt/node
mount -t proc proc proc
mount -t tmpfs tmpfs run
findmnt --submounts --list --noheadings --output TARGET "$root/sys/fs/cgroup" | while read -r hierarchy; do
  mount -o remount,bind,ro "$hierarchy"
done
pivot_root . outside
cd /
umount --lazy /outside
mount --make-rshared /

export PATH="/opt/node:$PATH"
containerd --config /etc/containerd.toml &
# As a service manager would. An upgrade writes another version, and ends the kubelet.
while true; do
  version=$(cat /etc/version)
  "/opt/node/$version/kubelet" --version="$version" --config=/etc/kubelet.json --kubeconfig=/etc/kubeconfig \
    $(cat /etc/kubelet.flags) || sleep 1
done
