#include "core/tensor/blob.hpp"

#include <algorithm>

#include "core/diagnostics/error.hpp"

namespace opweave::core {
namespace {

using Read = std::function<void(uint64_t, std::span<std::byte>)>;

class ProducedBlob final : public Blob {
 public:
  ProducedBlob(uint64_t size, Read read, std::shared_ptr<const Blob> source,
               const std::byte* address = nullptr)
      : size_(size), read_(std::move(read)), source_(std::move(source)), address_(address) {}

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<std::byte> bytes) const override { read_(offset, bytes); }
  const std::byte* address() const override { return address_; }
  void verify() const override {
    if (source_) source_->verify();
  }

 private:
  uint64_t size_;
  Read read_;
  std::shared_ptr<const Blob> source_;
  const std::byte* address_;
};

}  // namespace

std::shared_ptr<const Blob> produce_bytes(uint64_t size, Read read,
                                          std::shared_ptr<const Blob> source) {
  return std::make_shared<ProducedBlob>(size, std::move(read), std::move(source));
}

std::shared_ptr<const Blob> own_bytes(std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return borrow_bytes(*owner, owner);
}

std::shared_ptr<const Blob> borrow_bytes(std::span<const std::byte> bytes,
                                         std::shared_ptr<const void> owner) {
  auto read = [bytes, owner = std::move(owner)](uint64_t offset, std::span<std::byte> destination) {
    if (offset > bytes.size() || destination.size() > bytes.size() - offset)
      throw Error("a tensor reaches past the end of its storage");
    std::ranges::copy(bytes.subspan(offset, destination.size()), destination.begin());
  };
  return std::make_shared<ProducedBlob>(bytes.size(), std::move(read), nullptr, bytes.data());
}

}  // namespace opweave::core
