<?xml version="1.0" encoding="utf-8"?>
<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="48dp"
    android:height="48dp"
    android:viewportWidth="12"
    android:viewportHeight="12">
    <path android:fillColor="#00695C" android:pathData="M0,0h12v12h-12z" />
    <path android:fillColor="#FFFFFF" android:pathData="M3.5,2.5h5v5h-3.5v2.5h-1.5z" />
    <path android:fillColor="#00695C" android:pathData="M5,4h2v2h-2z" />
</vector>
