# A settings file that is not named is not read, and the VM says so.
# modes: default
# jdk: 11
echo +NoSuchFlag > .hotspotrc
$VM -version 2>&1 | grep -o 'warning: .*'
echo +UseSerialGC > flags
$VM -XX:Flags=flags -version 2>&1 | grep -c 'warning: '
true
