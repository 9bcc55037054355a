/* Mel-frequency cepstral coefficients, one frame at a time, as TensorFlow's tf.signal computes
 * them: a periodic Hann window, the spectrum's magnitude, triangles on the HTK mel scale, the
 * natural logarithm and a DCT-II. It needs libm and no heap. Copy both files into your project. */
#ifndef MFCC_H
#define MFCC_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A power of two: the frame's length, rounded up. */
#ifndef MFCC_FFT_LENGTH
#define MFCC_FFT_LENGTH 512
#endif
#define MFCC_MOST_BANDS 64

typedef struct {
    float sample_rate;
    float lowest_hertz, highest_hertz;
    int frame_length; /* at most MFCC_FFT_LENGTH */
    int bands;        /* at most MFCC_MOST_BANDS */
    int coefficients; /* at most `bands` */
} mfcc_settings;

/* About 4 KiB at the default length. Its members are private. */
typedef struct {
    mfcc_settings settings;
    float cosine[MFCC_FFT_LENGTH / 2 + 1];        /* of 2 pi k / MFCC_FFT_LENGTH */
    float band_position[MFCC_FFT_LENGTH / 2 + 1]; /* of each bin: band b peaks at b + 1 */
    float work[MFCC_FFT_LENGTH];
} mfcc;

/* Gives 0, or -1 for settings out of range. */
int mfcc_init(mfcc *self, const mfcc_settings *settings);

/* Turns frame_length samples, each multiplied by `gain`, into `coefficients` values. */
void mfcc_compute(mfcc *self, const int16_t *samples, float gain, float *coefficients);

/* To a model's int8 input. */
int8_t mfcc_quantize(float value, float scale, int zero_point);

#ifdef __cplusplus
}
#endif

#endif
