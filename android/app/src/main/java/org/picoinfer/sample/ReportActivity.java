package org.picoinfer.sample;

import android.app.Activity;
import android.graphics.Typeface;
import android.os.Bundle;
import android.view.View;
import android.widget.ImageView;
import android.widget.LinearLayout;
import android.widget.ScrollView;
import android.widget.TextView;
import java.util.concurrent.Executor;
import org.picoinfer.sample.logic.Picture;
import org.picoinfer.sample.logic.Presenter;

/** A screen of controls, a picture and a report, which a Presenter fills. */
abstract class ReportActivity extends Activity implements Presenter.Screen, Executor {
    AssetFiles files;
    Presenter presenter;
    LinearLayout controls;
    private ImageView pictureView;
    private TextView reportView;

    @Override
    protected void onCreate(Bundle state) {
        super.onCreate(state);
        files = new AssetFiles(getAssets());
        presenter = new Presenter(files, this, this);
        setContentView(createViews());
        show(null, "Working...");
    }

    @Override
    protected void onDestroy() {
        presenter.close();
        super.onDestroy();
    }

    @Override
    public void execute(Runnable action) {
        runOnUiThread(action);
    }

    @Override
    public void show(Picture picture, String text) {
        pictureView.setVisibility(picture == null ? View.GONE : View.VISIBLE);
        pictureView.setImageBitmap(picture == null ? null : Bitmaps.toBitmap(picture));
        reportView.setText(text);
    }

    private View createViews() {
        controls = new LinearLayout(this);
        controls.setOrientation(LinearLayout.VERTICAL);
        pictureView = new ImageView(this);
        pictureView.setContentDescription("The classified picture");
        pictureView.setPadding(0, pixels(12), 0, pixels(12));
        reportView = new TextView(this);
        reportView.setTypeface(Typeface.MONOSPACE);
        reportView.setTextIsSelectable(true);

        LinearLayout column = new LinearLayout(this);
        column.setOrientation(LinearLayout.VERTICAL);
        column.setPadding(pixels(16), pixels(16), pixels(16), pixels(16));
        column.addView(controls);
        column.addView(pictureView, LinearLayout.LayoutParams.MATCH_PARENT, pixels(220));
        column.addView(reportView);
        ScrollView page = new ScrollView(this);
        page.setFitsSystemWindows(true);
        page.addView(column);
        return page;
    }

    private int pixels(int points) {
        return Math.round(points * getResources().getDisplayMetrics().density);
    }
}
