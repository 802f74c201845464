# Windows on a display: AWT and Swing paint, and get the clicks and keys that the X server sends.
# jdks: 8 11 17 21 25
# modes: default gc-stress cached
# gc-stress-interval: 20000
mkdir out
$JAVAC -d out Main.java
mkfifo display
# With -r a key does not repeat, however late it is released.
Xvfb -displayfd 3 -r -noreset -nolisten tcp -screen 0 640x480x24 3>display >/dev/null &
trap 'kill $!; wait' EXIT
read -r number <display || exit 1
DISPLAY=:$number $VM -Duser.home="$PWD" -cp out Main
