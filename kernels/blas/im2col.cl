// A work-item takes one place of the result in one channel, and walks over the kernel.
ulong rest = (ulong)get_group_id(0) * get_local_size(0) + get_local_id(0);
const long places = result_height * result_width, taps = kernel_height * kernel_width;
const long place = rest % (ulong)places;
rest /= (ulong)places;
const long channel = rest % (ulong)channels, item = rest / (ulong)channels;
if (item >= batch) return;
const long top = place / result_width * stride_height - padding_height;
const long left = place % result_width * stride_width - padding_width;
const long plane = image_start(item) + channel * image_height * image_width;
long index = columns_start(item) + (channel * taps + (flip ? taps - 1 : 0)) * places + place;
for (long down = 0; down < kernel_height; ++down) {
  for (long right = 0; right < kernel_width; ++right, index += flip ? -places : places) {
    const long y = top + down * dilation_height, x = left + right * dilation_width;
    const bool inside = y >= 0 && y < image_height && x >= 0 && x < image_width;
    columns_store(index, inside ? image_load(plane + y * image_width + x) : (T)0);
  }
}
