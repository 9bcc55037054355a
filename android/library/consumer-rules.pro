# The native library finds these by name.
-keepclasseswithmembernames class org.picoinfer.Native* {
    native <methods>;
}
