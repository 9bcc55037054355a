package org.picoinfer.sample;

import android.os.Bundle;

/** Shows whether this device gives the build machine's bits. */
public final class SelfTestActivity extends ReportActivity {
    @Override
    protected void onCreate(Bundle state) {
        super.onCreate(state);
        presenter.runSelfTest();
    }
}
