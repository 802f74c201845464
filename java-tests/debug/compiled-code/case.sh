# A breakpoint takes only its method out of compiled code, which returns when it is cleared. The code that has inlined the method is
# compiled again each time.
# modes: default cached
set -e
cc -shared -fPIC -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" agent.c -o libagent.so
$JAVAC -d out Main.java
$VM -agentpath:"$PWD/libagent.so" -Xbatch -XX:+PrintCompilation -XX:CompileOnly=Main:: -cp out Main | grep -oE 'phase [a-z].*|Main::(marked|caller|bystander)'
