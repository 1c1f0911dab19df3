// The NPU's ConvRelu as a custom op of ONNX Runtime, whose own kernels serve for its other ops.
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>
#include <onnxruntime_lite_custom_op.h>

#include <algorithm>
#include <array>
#include <memory>

namespace {

constexpr int64_t lanes = 8;
using Halves = Ort::Custom::Tensor<Ort::Float16_t>;
using Ints = std::vector<int64_t>;
using Sums = std::array<float, lanes>;

std::vector<float> widened(const Halves& tensor) {
  std::vector<float> values(tensor.NumberOfElement());
  std::transform(tensor.Data(), tensor.Data() + values.size(), values.begin(),
                 [](Ort::Float16_t half) { return half.ToFloat(); });
  return values;
}

class ConvRelu {
 public:
  ConvRelu(const OrtApi* /*api*/, const OrtKernelInfo* info)
      : kernel_(Ort::ConstKernelInfo(info).GetAttributes<int64_t>("kernel_shape")),
        pads_(Ort::ConstKernelInfo(info).GetAttributes<int64_t>("pads")),
        strides_(Ort::ConstKernelInfo(info).GetAttributes<int64_t>("strides")) {}

  // NOLINTNEXTLINE(readability-identifier-naming, readability-make-member-function-const)
  void Compute(const Halves& input, const Halves& weight, const Halves& bias, Halves& output) {
    const std::vector<float> images = widened(input);
    const std::vector<float> filters = widened(weight);
    const Ints& shape = input.Shape();
    const int64_t tiles = weight.Shape()[0];
    const int64_t height = count(shape, 0);
    const int64_t width = count(shape, 1);
    const int64_t pixels = height * width;
    Ort::Float16_t* out = output.Allocate({shape[0], tiles * lanes, height, width});
    for (int64_t job = 0; job < shape[0] * tiles; ++job, out += lanes * pixels) {
      const float* image = &images[job / tiles * shape[1] * shape[2] * shape[3]];
      const int64_t tile = job % tiles;
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        const Sums sums = convolve(image, shape, &filters[tile * (filters.size() / tiles)],
                                   pixel / width, pixel % width);
        for (int64_t lane = 0; lane < lanes; ++lane) {
          const float sum = sums[lane] + bias.Data()[(tile * lanes) + lane].ToFloat();
          out[(lane * pixels) + pixel] = Ort::Float16_t(std::max(sum, 0.0F));
        }
      }
    }
  }

 private:
  int64_t count(const Ints& shape, size_t axis) const {
    return ((shape[axis + 2] + pads_[axis] + pads_[axis + 2] - kernel_[axis]) / strides_[axis]) + 1;
  }

  Sums convolve(const float* image, const Ints& shape, const float* filter, int64_t row,
                int64_t column) const {
    Sums sums{};
    for (int64_t tap = 0; tap < kernel_[0] * kernel_[1]; ++tap, filter += shape[1] * lanes) {
      const int64_t y = (row * strides_[0]) - pads_[0] + (tap / kernel_[1]);
      const int64_t x = (column * strides_[1]) - pads_[1] + (tap % kernel_[1]);
      if (y < 0 || y >= shape[2] || x < 0 || x >= shape[3]) continue;
      for (int64_t channel = 0; channel < shape[1]; ++channel) {
        const float value = image[(((channel * shape[2]) + y) * shape[3]) + x];
        for (int64_t lane = 0; lane < lanes; ++lane)
          sums[lane] += value * filter[(channel * lanes) + lane];
      }
    }
    return sums;
  }

  Ints kernel_, pads_, strides_;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name that ONNX Runtime looks for
extern "C" OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* api) {
  Ort::InitApi(api->GetApi(ORT_API_VERSION));
  static const std::unique_ptr<Ort::Custom::OrtLiteCustomOp> op(
      Ort::Custom::CreateLiteCustomOp<ConvRelu>("ConvRelu", "CPUExecutionProvider"));
  static const Ort::CustomOpDomain domain = [] {
    Ort::CustomOpDomain made("org.example.npu");
    made.Add(op.get());
    return made;
  }();
  return Ort::GetApi().AddCustomOpDomain(options, domain);
}
