package org.picoinfer.sample;

import android.content.ActivityNotFoundException;
import android.content.Context;
import android.content.Intent;
import android.net.Uri;
import android.os.Bundle;
import android.view.View;
import android.widget.Button;
import android.widget.LinearLayout;
import java.io.IOException;
import java.util.concurrent.Callable;
import org.picoinfer.sample.logic.Picture;

/** Classifies a bundled or picked picture. */
public final class MainActivity extends ReportActivity implements View.OnClickListener {
    private static final int PICK_REQUEST = 1;

    private Button pickButton;
    private Button selfTestButton;

    @Override
    protected void onCreate(Bundle state) {
        super.onCreate(state);
        LinearLayout pictures = addRow();
        LinearLayout actions = addRow();
        pickButton = addButton(actions, "Pick a picture");
        selfTestButton = addButton(actions, "Self-test");
        try {
            String[] names = files.list("pictures");
            for (String name : names) {
                addButton(pictures, name.substring(0, name.lastIndexOf('.'))).setTag(name);
            }
            presenter.classifyBundled(names[0]);
        } catch (IOException failure) {
            show(null, failure.toString());
        }
    }

    @Override
    public void onClick(View button) {
        if (button == pickButton) {
            pickPicture();
        } else if (button == selfTestButton) {
            startActivity(new Intent(this, SelfTestActivity.class));
        } else {
            presenter.classifyBundled((String) button.getTag());
        }
    }

    @Override
    protected void onActivityResult(int request, int result, Intent data) {
        if (request != PICK_REQUEST || result != RESULT_OK || data == null) {
            return;
        }
        final Context context = getApplicationContext();
        final Uri uri = data.getData();
        presenter.classify(
                new Callable<Picture>() {
                    @Override
                    public Picture call() throws IOException {
                        return Bitmaps.read(context, uri);
                    }
                });
    }

    private void pickPicture() {
        Intent picker = new Intent(Intent.ACTION_GET_CONTENT);
        picker.setType("image/*").addCategory(Intent.CATEGORY_OPENABLE);
        try {
            startActivityForResult(picker, PICK_REQUEST);
        } catch (ActivityNotFoundException failure) {
            show(null, "This device has no app that picks pictures.");
        }
    }

    private LinearLayout addRow() {
        LinearLayout row = new LinearLayout(this);
        controls.addView(row);
        return row;
    }

    private Button addButton(LinearLayout row, String label) {
        Button button = new Button(this);
        button.setText(label);
        button.setAllCaps(false);
        button.setOnClickListener(this);
        int height = LinearLayout.LayoutParams.WRAP_CONTENT;
        row.addView(button, new LinearLayout.LayoutParams(0, height, 1));
        return button;
    }
}
