<?xml version="1.0" encoding="utf-8"?>
<!-- Gradle, or tools/build.py, adds the package and the versions. -->
<manifest xmlns:android="http://schemas.android.com/apk/res/android" />
