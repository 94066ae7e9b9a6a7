#include "rhs.h"

#include "../core/prefetch.h"
#include "packer.h"
#include "staging.h"
#include "weights.h"

namespace warpweft {
namespace {

struct Limits {
  const Microkernel& kernel;
  Index depth, columns;
};

void presentPanels(const Microkernel& kernel, const std::byte* panels, Index depth, Call& call) {
  call.b = panels;
  call.bPitch = kernel.nr * kernel.kr * widthOf(kernel.rhs);
  call.bPanel = Packer::panelElements(kernel, depth) * widthOf(kernel.rhs);
}

// Contiguous lines of b, which are rows for a broadcast kernel and columns for a dot kernel: where they lie, or copied.
class Unpacked : public Rhs {
 public:
  Unpacked(Decoder& decoder, const Matrix& b, const Limits& limits)
      : kernel_(limits.kernel), lines_(isDot() ? b.transposed() : b, kernel_.rhs, decoder.kernels) {
    require(!kernel_.packRhs, "the kernel reads only panels");
    if (lines_.isInPlace()) return;
    buffer_ = decoder.scratch.reserve(isDot() ? limits.columns : limits.depth, isDot() ? limits.depth : limits.columns,
                                      widthOf(kernel_.rhs));
  }

  void present(const Arguments& arguments, const Block& block, std::byte* scratch, Call& call) const override {
    const Plane lines = lines_.view(arguments, isDot() ? block.transposed() : block, buffer_.in(scratch));
    call.b = lines.data;
    call.bPitch = lines.rowStride * widthOf(kernel_.rhs);
    call.bPanel = kernel_.nr * widthOf(kernel_.rhs);
  }

  Ahead ahead(const Arguments& arguments, const Block& block, const Work& work) const override {
    // With one call, the loads keep the memory busy by themselves.
    if (!lines_.isInPlace() || work.rows == work.mr) return {};
    const Plane lines = lines_.view(arguments, isDot() ? block.transposed() : block, {});
    const Index width = widthOf(kernel_.rhs), pitch = lines.rowStride * width;
    // Each call fetches its share of every line.
    const auto share = [&](Index bytes) { return ceilDiv(bytes * work.mr, work.rows); };
    const Index rowStep = (isDot() ? block.rows : block.columns).size() * width / work.rows;
    if (isDot()) return {addressOf(lines.data), share(kCacheLineBytes), pitch, rowStep};
    return {addressOf(lines.data), pitch, share(kernel_.nr * width), rowStep};
  }

 private:
  bool isDot() const { return kernel_.form == Form::dot; }

  const Microkernel& kernel_;
  Gather lines_;
  ScratchLayout::Region buffer_;
};

Index reservePanels(Decoder& decoder, const Limits& limits) {
  const Index elements = Packer::panelElements(limits.kernel, limits.depth) * ceilDiv(limits.columns, limits.kernel.nr);
  return decoder.scratch.reserveBytes(elements * widthOf(limits.kernel.rhs));
}

class Packed : public Rhs {
 public:
  Packed(Decoder& decoder, const Matrix& b, const Limits& limits)
      : kernel_(limits.kernel),
        packer_(decoder, b, kernel_, kernel_.rhs, limits.depth, limits.columns),
        panels_(reservePanels(decoder, limits)) {}

  void present(const Arguments& arguments, const Block& block, std::byte* scratch, Call& call) const override {
    call.hasTinyRhs = packer_.pack(arguments, block, scratch + panels_, scratch);
    presentPanels(kernel_, scratch + panels_, block.rows.size(), call);
  }

  Ahead ahead(const Arguments& arguments, const Block& block, const Work& work) const override {
    const Matrix& lines = packer_.lines();
    if (!lines.isStrided || lines.columns.axis[0].stride != 1) return {};
    const Block next = packer_.linesOf(block);
    const Plane first = lines.plane(arguments, next.batch, next.rows.begin, next.columns.begin);
    return work.spreadLines(addressOf(first.data), next.rows.size(), next.columns.size() * lines.width,
                            first.rowStride * lines.width);
  }

 private:
  const Microkernel& kernel_;
  Packer packer_;
  Index panels_;
};

// Panels from a PackJob. If they are narrower than the kernel reads, each block is widened first.
class Prepacked : public Rhs {
 public:
  Prepacked(Decoder& decoder, Field source, const Matrix& b, const Limits& limits)
      : layout_(decoder.matrix(source["panels"]), limits.kernel, b.batch.size, b.rows.size, b.columns.size,
                limits.depth) {
    require(limits.columns % limits.kernel.nr == 0, "a block must be whole panels");
    if (keepsBits(layout_.matrices.dtype, limits.kernel.rhs)) return;
    widen_ = decoder.kernels.move(layout_.matrices.dtype, limits.kernel.rhs);
    widened_ = reservePanels(decoder, limits);
  }

  void present(const Arguments& arguments, const Block& block, std::byte* scratch, Call& call) const override {
    std::byte* panels = layout_.find(arguments, block.batch, block.rows, block.columns.begin);
    const auto [first, last] = layout_.flagsOf(arguments, block);
    call.hasTinyRhs = std::find(first, last, std::byte{true}) != last;
    if (widen_) widen_({panels, 0}, {scratch + widened_, 0}, 1, elementsOf(block));
    presentPanels(layout_.kernel, widen_ ? scratch + widened_ : panels, block.rows.size(), call);
  }

  Ahead ahead(const Arguments& arguments, const Block& block, const Work& work) const override {
    const std::byte* panels = layout_.find(arguments, block.batch, block.rows, block.columns.begin);
    return work.spread(addressOf(panels), elementsOf(block) * layout_.matrices.width);
  }

 private:
  Index elementsOf(const Block& block) const {
    return Packer::panelElements(layout_.kernel, block.rows.size()) * ceilDiv(block.columns.size(), layout_.kernel.nr);
  }

  PackedLayout layout_;
  Move widen_ = nullptr;
  Index widened_ = 0;
};

// Quantised weights, whose rows are the columns of b. Each block is widened into micro-panels.
class Quantized : public Rhs {
 public:
  Quantized(Decoder& decoder, Field source, const Matrix& b, const Limits& limits)
      : weights_(decoder, source["weights"], b.columns.size, b.rows.size),
        nr_(limits.kernel.nr),
        pitch_(nr_ % kPanelRows == 0 ? nr_ : limits.columns) {
    require(limits.kernel.rhs == DType::float32 && !limits.kernel.packRhs, "the kernel does not read floats");
    require(limits.depth % kStepDepth == 0 && limits.columns % kPanelRows == 0, "a block must be whole steps");
    buffer_ = decoder.scratch.reserveBytes(limits.depth * roundUp(limits.columns, pitch_) * widthOf(DType::float32));
  }

  void present(const Arguments& arguments, const Block& block, std::byte* scratch, Call& call) const override {
    constexpr Index kWidth = widthOf(DType::float32);
    float* const floats = reinterpret_cast<float*>(scratch + buffer_);
    const Index depth = block.rows.size();
    for (Index j = 0; j < block.columns.size(); j += kPanelRows) {
      weights_.widen(arguments, block.columns.begin + j, block.rows, floats + j / pitch_ * pitch_ * depth + j % pitch_,
                     pitch_);
    }
    call.b = scratch + buffer_;
    call.bPitch = pitch_ * kWidth;
    call.bPanel = (pitch_ == nr_ ? depth : 1) * nr_ * kWidth;
  }

 private:
  Weights weights_;
  Index nr_;
  Index pitch_;  // micro-panels that are not whole panels of the weights lie side by side
  Index buffer_;
};

// Row k of b is a shifted line of a staged image, so each cell is copied once, however many taps read it. Where the
// kernel takes kr terms at once, so many channels are then packed into one cell.
class Shifted : public Rhs {
 public:
  Shifted(Decoder& decoder, Field source, const Matrix& b, const Limits& limits)
      : kernel_(limits.kernel),
        moves_(decoder.kernels),
        staging_(decoder, source["staging"], limits.kernel.rhs),
        width_(widthOf(limits.kernel.rhs)) {
    if (const auto gaps = source.find("gaps")) {
      rowPixels_ = (*gaps)["pixels"].integer(1);
      gap_ = (*gaps)["cells"].integer(0, 1 << 24);
    }
    const Index taps = staging_.tapCount(), kr = kernel_.kr;
    const Matrix& image = staging_.image.matrix();
    require(limits.depth % (taps * kr) == 0 && b.rows.size % (taps * kr) == 0, "a block must be whole cells");
    require(gap_ == 0 || limits.columns % rowPixels_ == 0, "a block must be whole rows");
    require(image.columns.size >= cellsOf({0, b.columns.size}).end, "the staged image is too short");
    image.expect(b.batch.size, checkedProduct(b.rows.size / taps, staging_.lines), image.columns.size);
    const Index lines = limits.depth / taps * staging_.lines, cells = cellsOf({0, limits.columns}).end;
    lines_ = decoder.scratch.reserve(lines, cells, width_);
    cells_ = kr == 1 ? lines_ : decoder.scratch.reserve(lines / kr, cells + kernel_.nr, width_ * kr);
    for (Index group = 0; group < limits.depth / (taps * kr); ++group) {
      for (const auto& [line, shift] : staging_.taps) {
        offsets_.push_back(
            static_cast<std::int32_t>(((group * staging_.lines + line) * cells_.pitch + shift) * width_ * kr));
      }
    }
  }

  void present(const Arguments& arguments, const Block& block, std::byte* scratch, Call& call) const override {
    const auto lineOf = [&](Index k) { return k / staging_.tapCount() * staging_.lines; };
    const Block cells{block.batch, {lineOf(block.rows.begin), lineOf(block.rows.end)}, cellsOf(block.columns)};
    staging_.image.copy(arguments, cells, lines_.in(scratch));
    if (kernel_.packRhs) call.hasTinyRhs = packCells(cells.rows.size() / kernel_.kr, cells.columns.size(), scratch);
    call.b = cells_.in(scratch).data;
    call.bOffsets = offsets_.data();
  }

  Segments segments() const override {
    return gap_ == 0 ? Rhs::segments() : Segments{rowPixels_, (rowPixels_ + gap_) * width_ * kernel_.kr};
  }

 private:
  bool packCells(Index lines, Index columns, std::byte* scratch) const {
    const Index kr = kernel_.kr, perChannel = staging_.lines;
    bool hasTiny = false;
    for (Index line = 0; line < lines; ++line) {
      const Index first = line / perChannel * perChannel * kr + line % perChannel;
      const Plane channels{lines_.in(scratch).at(first, 0, width_).data, lines_.pitch * perChannel};
      hasTiny |=
          kernel_.packRhs(channels, cells_.in(scratch).at(line, 0, width_ * kr).data, kr, columns, width_, moves_);
    }
    return hasTiny;
  }

  // Those under all the taps of these pixels.
  Range cellsOf(Range pixels) const {
    const auto cellOf = [&](Index pixel) { return pixel + checkedProduct(pixel / rowPixels_, gap_); };
    return {cellOf(pixels.begin), cellOf(pixels.end - 1) + 1 + staging_.halo};
  }

  const Microkernel& kernel_;
  const KernelSet& moves_;
  Staging staging_;
  Index rowPixels_ = 1, gap_ = 0, width_;
  ScratchLayout::Region lines_, cells_;
  std::vector<std::int32_t> offsets_;
};

}  // namespace

std::unique_ptr<Rhs> Rhs::decode(Decoder& decoder, Field source, const Matrix& b, const Microkernel& kernel,
                                 Index maxDepth, Index maxColumns) {
  const Limits limits{kernel, maxDepth, maxColumns};
  require(kernel.form < Form::stencil, "the kernel does not multiply matrices");
  const Field kind = source["kind"];
  require(kind.is("shifted") == (kernel.form == Form::shifted), "the kernel does not read b in this form");
  if (kind.is("shifted")) return std::make_unique<Shifted>(decoder, source, b, limits);
  if (kind.is("unpacked")) return std::make_unique<Unpacked>(decoder, b, limits);
  require(kernel.form == Form::broadcast || kernel.form == Form::indirect, "the kernel does not read micro-panels");
  if (kind.is("quantized")) return std::make_unique<Quantized>(decoder, source, b, limits);
  if (kind.is("packed")) return std::make_unique<Packed>(decoder, b, limits);
  return std::make_unique<Prepacked>(decoder, source, b, limits);
}

}  // namespace warpweft
