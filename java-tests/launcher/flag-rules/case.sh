# Which -XX: options are obsolete or stand for another, and which values their types refuse.
# jdks: 8 11 17 21 25
# modes: default
attempt() {
    $VM "$@" -version >output 2>&1
    echo "$*: $? $(grep -oiE 'support was removed in .*' output)"
}
attempt -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints
attempt -XX:+UnlockExperimentalVMOptions -XX:G1NewSizePercent=30
attempt -Xmaxjitcodesize240m
for flag in MaxPermSize=256m PermSize=64m -UseSplitVerifier +ZGenerational -G1UsePreventiveGC -UseSharedSpaces \
    -CreateMinidumpOnCrash ParallelCMSThreads=1 -UseBiasedLocking -TraceClassLoading +UseG1Gc NewRatio=two NewRatio=1.5 \
    +NewRatio UseTLAB=true MetaspaceSize=96m ErrorFile:=crash; do
    attempt -XX:+UnlockDiagnosticVMOptions "-XX:$flag"
done
