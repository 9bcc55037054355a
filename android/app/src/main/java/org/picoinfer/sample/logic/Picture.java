package org.picoinfer.sample.logic;

/** Pixels as Android's Bitmap gives them: rows of ARGB, not premultiplied. */
public final class Picture {
    public final int width;
    public final int height;
    public final int[] pixels;

    public Picture(int width, int height, int[] pixels) {
        if (width < 1 || height < 1 || pixels.length != width * height) {
            throw new IllegalArgumentException(
                    pixels.length + " pixels do not make a picture of " + width + "x" + height);
        }
        this.width = width;
        this.height = height;
        this.pixels = pixels;
    }

    /**
     * Grey levels, 0 to 255, of a picture fitted into a square as the model's training pictures
     * were: whole, in the middle, and light on black. A picture with a light edge is inverted.
     */
    int[] lightOnBlack(int side) {
        int longest = Math.max(width, height);
        int columns = Math.max(1, Math.round((float) side * width / longest));
        int rows = Math.max(1, Math.round((float) side * height / longest));
        int corner = (side - rows) / 2 * side + (side - columns) / 2;
        boolean inverted = hasLightEdge();
        int[] levels = new int[side * side];
        for (int row = 0; row < rows; row++) {
            for (int column = 0; column < columns; column++) {
                int level =
                        meanGrey(
                                column * width / columns,
                                row * height / rows,
                                (column + 1) * width / columns,
                                (row + 1) * height / rows);
                levels[corner + row * side + column] = inverted ? 255 - level : level;
            }
        }
        return levels;
    }

    private boolean hasLightEdge() {
        int across = meanGrey(0, 0, width, 1) + meanGrey(0, height - 1, width, height);
        int down = meanGrey(0, 0, 1, height) + meanGrey(width - 1, 0, width, height);
        return (across + down) / 4 > 127;
    }

    /** An empty range, as enlarging gives, stands for its first pixel. */
    private int meanGrey(int left, int top, int right, int bottom) {
        long sum = 0;
        int count = 0;
        for (int y = top; y < Math.max(bottom, top + 1); y++) {
            for (int x = left; x < Math.max(right, left + 1); x++) {
                sum += greyOnWhite(pixels[y * width + x]);
                count++;
            }
        }
        return (int) ((sum + count / 2) / count);
    }

    private static int greyOnWhite(int argb) {
        int alpha = argb >>> 24;
        int red = argb >> 16 & 255;
        int green = argb >> 8 & 255;
        int blue = argb & 255;
        int grey = (299 * red + 587 * green + 114 * blue + 500) / 1000;
        return (grey * alpha + 255 * (255 - alpha)) / 255;
    }
}
