<?xml version="1.0" encoding="utf-8"?>
<!-- Gradle, or tools/build.py, adds the package and the versions. -->
<manifest xmlns:android="http://schemas.android.com/apk/res/android">
    <application
        android:allowBackup="false"
        android:extractNativeLibs="false"
        android:icon="@drawable/icon"
        android:label="picoinfer"
        android:theme="@android:style/Theme.Material.NoActionBar">
        <activity
            android:name="org.picoinfer.sample.MainActivity"
            android:configChanges="orientation|screenSize|screenLayout|smallestScreenSize"
            android:exported="true">
            <intent-filter>
                <action android:name="android.intent.action.MAIN" />
                <category android:name="android.intent.category.LAUNCHER" />
            </intent-filter>
        </activity>
        <activity
            android:name="org.picoinfer.sample.SelfTestActivity"
            android:exported="false"
            android:label="Self-test" />
    </application>
</manifest>
