#!/bin/sh
# image.sh USER HOME SUDO: the first process of a fake sandbox, in new namespaces.
# It moves into a root that holds none of the host's files but a private overlay
# of /usr, says so, and lasts until its input closes.
set -eu
PATH=/usr/sbin:/usr/bin:/sbin:/bin
user=$1 home=$2 sudo=$3
umask 022
mount -t tmpfs -o mode=755 none /mnt
cd /mnt
mkdir upper work root
mount -t tmpfs -o mode=755 none root
cd root
mkdir -p usr etc dev proc root old opt srv run var ".$home"
mkdir -m 1777 tmp var/tmp dev/shm
mount -t overlay -o lowerdir=/usr,upperdir=/mnt/upper,workdir=/mnt/work none usr
mount -t proc -o ro none proc
cp -a /bin /sbin /lib* .
cp -a /etc/alternatives /etc/ld.so.cache etc
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/fd /dev/std* dev
echo '127.0.0.1 localhost' >etc/hosts
echo 'root:x:0:0::/root:/bin/sh' >etc/passwd
echo 'root:x:0:' >etc/group
if [ "$user" != root ]; then
  echo "$user:x:1000:1000::$home:/bin/sh" >>etc/passwd
  echo "$user:x:1000:" >>etc/group
  chown 1000:1000 ".$home"
fi
rm -f usr/bin/sudo
if [ "$sudo" = yes ]; then
  install -m 4755 usr/bin/setpriv run/become
  cat >usr/bin/sudo <<'TEXT'
#!/bin/sh
while :; do case $1 in -n | -E | -H | --) shift ;; *) break ;; esac; done
exec /run/become --reuid=0 --regid=0 --clear-groups env "$@"
TEXT
  chmod 755 usr/bin/sudo
fi
pivot_root . old
umount -l /old
rmdir /old
echo ready
# With SIGCHLD ignored, the kernel reaps the orphans that come to us.
exec env --ignore-signal=CHLD cat
