# A fractional cgroup quota is rounded up, and -XX:-UseContainerSupport ignores it. The cgroup's files are mocked.
# modes: default
set -e
$JAVAC -d out Main.java
cc -shared -fPIC mock.c -o mock.so
group=mock/sys/fs/cgroup
mkdir -p $group mock/proc/self
printf '#subsys_name\thierarchy\tnum_cgroups\tenabled\n' > mock/proc/cgroups
for name in cpuset cpu cpuacct memory pids; do printf '%s\t0\t1\t1\n' $name; done >> mock/proc/cgroups
echo 0::/ > mock/proc/self/cgroup
echo '30 20 0:26 / /sys/fs/cgroup ro,nosuid - cgroup2 cgroup rw' > mock/proc/self/mountinfo
echo cpuset cpu memory pids > $group/cgroup.controllers
echo max > $group/memory.max
count() {
    echo "$1 100000" > $group/cpu.max
    echo "quota $1 $2: $(MOCK=$PWD/mock LD_PRELOAD=$PWD/mock.so $VM $2 -cp out Main)"
}
count 100000
count 150000
count 100000 -XX:-UseContainerSupport
