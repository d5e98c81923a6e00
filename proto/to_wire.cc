#include <variant>

#include "proto/convert.h"

namespace kiln::wire {
namespace {

// The enumerators have the same numbers on both sides.
template <typename To, typename From>
To As(From value) {
  return static_cast<To>(value);
}

template <typename List, typename Repeated>
void Fill(const List& list, Repeated* repeated) {
  repeated->Add(list.begin(), list.end());
}

bool IsDefault(const Array& array) {
  return array.shape.empty() && array.strides.empty() && !array.distance && !array.planar;
}

void Fill(const Array& array, v1::Array* message) {
  Fill(array.shape, message->mutable_shape());
  Fill(array.strides, message->mutable_strides());
  if (array.distance) message->set_distance(*array.distance);
  message->set_planar(array.planar);
}

void Fill(const Pointwise& step, v1::Pointwise* message) {
  message->set_op(As<v1::Pointwise::Op>(step.op));
  if (step.value != 1.0) ToWire(step.value, *message->mutable_value());
  if (step.type) message->set_type(As<v1::Type>(*step.type));
  if (!IsDefault(step.operand)) Fill(step.operand, message->mutable_operand());
}

void Fill(const Fft& fft, v1::Fft* message) {
  Fill(fft.shape, message->mutable_shape());
  Fill(fft.axes, message->mutable_axes());
  message->set_transform(As<v1::Fft::Transform>(fft.transform));
  message->set_precision(As<v1::Fft::Precision>(fft.precision));
  if (fft.inverse) message->set_inverse(*fft.inverse);
  message->set_norm(As<v1::Fft::Norm>(fft.norm));
  if (fft.scale) message->set_scale(*fft.scale);
  if (fft.orthogonalize) message->set_orthogonalize(*fft.orthogonalize);
  message->set_in_place(fft.in_place);
  if (!IsDefault(fft.input)) Fill(fft.input, message->mutable_input());
  if (!IsDefault(fft.output)) Fill(fft.output, message->mutable_output());
}

void Fill(const Convolution& convolution, v1::Convolution* message) {
  Fill(convolution.signal, message->mutable_signal());
  Fill(convolution.filter, message->mutable_filter());
  message->set_type(As<v1::Type>(convolution.type));
  message->set_mode(As<v1::Convolution::Mode>(convolution.mode));
  message->set_correlate(convolution.correlate);
  message->set_filter_is_spectrum(convolution.filter_is_spectrum);
  if (!IsDefault(convolution.output)) Fill(convolution.output, message->mutable_output());
}

void Fill(const Stft& stft, v1::Stft* message) {
  message->set_samples(stft.samples);
  message->set_frame(stft.frame);
  message->set_hop(stft.hop);
  message->set_length(stft.length);
  message->set_type(As<v1::Type>(stft.type));
  if (!stft.windowed) message->set_windowed(false);
  message->set_result(As<v1::Stft::Result>(stft.result));
  if (stft.scale != 1) message->set_scale(stft.scale);
}

void Fill(const Patches& patches, v1::Patches* message) {
  const Patches usual;
  if (patches.channels != usual.channels) message->set_channels(patches.channels);
  if (patches.image != usual.image) Fill(patches.image, message->mutable_image());
  if (patches.kernel != usual.kernel) Fill(patches.kernel, message->mutable_kernel());
  if (patches.padding != usual.padding) Fill(patches.padding, message->mutable_padding());
  if (patches.stride != usual.stride) Fill(patches.stride, message->mutable_stride());
  if (patches.dilation != usual.dilation) Fill(patches.dilation, message->mutable_dilation());
  if (patches.kernels != usual.kernels) message->set_kernels(patches.kernels);
  message->set_flip(patches.flip);
}

void Fill(const Blas& blas, v1::Blas* message) {
  message->set_routine(As<v1::Blas::Routine>(blas.routine));
  message->set_type(As<v1::Type>(blas.type));
  message->set_order(As<v1::Blas::Order>(blas.order));
  message->set_trans_a(As<v1::Blas::Transpose>(blas.trans_a));
  message->set_trans_b(As<v1::Blas::Transpose>(blas.trans_b));
  message->set_side(As<v1::Blas::Side>(blas.side));
  message->set_uplo(As<v1::Blas::Triangle>(blas.uplo));
  message->set_diag(As<v1::Blas::Diagonal>(blas.diag));
  message->set_m(blas.m);
  message->set_n(blas.n);
  message->set_k(blas.k);
  message->set_kl(blas.kl);
  message->set_ku(blas.ku);
  if (blas.lda) message->set_lda(*blas.lda);
  if (blas.ldb) message->set_ldb(*blas.ldb);
  if (blas.ldc) message->set_ldc(*blas.ldc);
  if (blas.incx != 1) message->set_incx(blas.incx);
  if (blas.incy != 1) message->set_incy(blas.incy);
  if (blas.incz != 1) message->set_incz(blas.incz);
  Fill(blas.distances, message->mutable_distances());
  if (blas.result_type) message->set_result_type(As<v1::Type>(*blas.result_type));
  message->set_math(As<v1::Blas::Math>(blas.math));
  for (const Pointwise& step : blas.epilogue) Fill(step, message->add_epilogue());
  Fill(blas.patches, message->mutable_patches());
  if (message->patches().ByteSizeLong() == 0) message->clear_patches();
  message->set_scalar_arrays(blas.scalar_arrays);
}

void Fill(const Pipeline::Step& step, v1::Pipeline::Step* message) {
  if (const auto* fft = std::get_if<Fft>(&step)) {
    Fill(*fft, message->mutable_fft());
  } else if (const auto* product = std::get_if<Product>(&step)) {
    Fill(product->matrix, message->mutable_product()->mutable_matrix());
    message->mutable_product()->set_matrix_on_left(product->matrix_on_left);
  } else {
    Fill(std::get<Pointwise>(step), message->mutable_pointwise());
  }
}

void Fill(const Pipeline& pipeline, v1::Pipeline* message) {
  message->set_type(As<v1::Type>(pipeline.type));
  Fill(pipeline.input, message->mutable_input());
  for (const Pipeline::Step& step : pipeline.steps) Fill(step, message->add_steps());
  if (!IsDefault(pipeline.output)) Fill(pipeline.output, message->mutable_output());
}

}  // namespace

void ToWire(std::complex<double> value, v1::Complex& message) {
  message.set_real(value.real());
  message.set_imag(value.imag());
}

void ToWire(const Problem& problem, v1::Problem& message) {
  if (const auto* fft = std::get_if<Fft>(&problem)) {
    Fill(*fft, message.mutable_fft());
  } else if (const auto* blas = std::get_if<Blas>(&problem)) {
    Fill(*blas, message.mutable_blas());
  } else if (const auto* convolution = std::get_if<Convolution>(&problem)) {
    Fill(*convolution, message.mutable_convolution());
  } else if (const auto* stft = std::get_if<Stft>(&problem)) {
    Fill(*stft, message.mutable_stft());
  } else {
    Fill(std::get<Pipeline>(problem), message.mutable_pipeline());
  }
}

}  // namespace kiln::wire
