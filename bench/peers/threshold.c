// Thresholds a grey JPEG the usual way: decode it whole, map it with OpenMP, and encode it.
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

enum { LEVEL = 128, QUALITY = 90 };

int main(int argc, char **argv) {
  FILE *input = argc == 3 ? fopen(argv[1], "rb") : NULL;
  FILE *output = input ? fopen(argv[2], "wb") : NULL;
  if (!output) return 1;
  struct jpeg_error_mgr errors;

  struct jpeg_decompress_struct in = {.err = jpeg_std_error(&errors)};
  jpeg_create_decompress(&in);
  jpeg_stdio_src(&in, input);
  jpeg_read_header(&in, TRUE);
  in.out_color_space = JCS_GRAYSCALE;
  jpeg_start_decompress(&in);
  size_t width = in.output_width, height = in.output_height;
  unsigned char *pixels = malloc(width * height);
  if (!pixels) return 1;
  for (size_t y = 0; y < height; y++) jpeg_read_scanlines(&in, &(JSAMPROW){pixels + y * width}, 1);
  jpeg_finish_decompress(&in);

#pragma omp parallel for simd
  for (size_t i = 0; i < width * height; i++) pixels[i] = pixels[i] > LEVEL ? 255 : 0;

  struct jpeg_compress_struct out = {.err = &errors};
  jpeg_create_compress(&out);
  jpeg_stdio_dest(&out, output);
  out.image_width = width;
  out.image_height = height;
  out.input_components = 1;
  out.in_color_space = JCS_GRAYSCALE;
  jpeg_set_defaults(&out);
  jpeg_set_quality(&out, QUALITY, TRUE);
  jpeg_start_compress(&out, TRUE);
  for (size_t y = 0; y < height; y++) jpeg_write_scanlines(&out, &(JSAMPROW){pixels + y * width}, 1);
  jpeg_finish_compress(&out);
  return fclose(output) != 0;
}
