// A work-item gathers one element of the image from the patches that cover it, in a fixed order.
ulong rest = (ulong)get_group_id(0) * get_local_size(0) + get_local_id(0);
const long pixels = image_height * image_width, taps = kernel_height * kernel_width;
const long pixel = rest % (ulong)pixels;
rest /= (ulong)pixels;
const long channel = rest % (ulong)channels, item = rest / (ulong)channels;
if (item >= batch) return;
const long index = image_start(item) + channel * pixels + pixel;
const long y = pixel / image_width + padding_height, x = pixel % image_width + padding_width;
T sum = image_load(index);
for (long down = 0; down < kernel_height; ++down) {
  const long top = y - down * dilation_height, row = top / stride_height;
  if (top < 0 || row * stride_height != top || row >= result_height) continue;
  for (long right = 0; right < kernel_width; ++right) {
    const long left = x - right * dilation_width, column = left / stride_width;
    if (left < 0 || column * stride_width != left || column >= result_width) continue;
    const long tap = down * kernel_width + right;
    const long plane = channel * taps + (flip ? taps - 1 - tap : tap);
    sum += columns_load(columns_start(item) + (plane * result_height + row) * result_width + column);
  }
}
image_store(index, sum);
