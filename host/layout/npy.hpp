// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layout/layout.hpp"

namespace vs {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  NumberType number;
  bool holds_bools = false;
  bool fortran_order = false;
  std::vector<uint64_t> shape;
  uint64_t data_offset_bytes = 0;
};

// `head.bytes` starts with kNpyMagic.
NpyHeader parse_npy_header(const FileHead& head);

// The header of a little-endian array in C order with one or two axes. Its length does not depend
// on the shape, so it can be written again once the rows are counted.
std::string format_npy_header(NumberType number, std::span<const uint64_t> shape);

}  // namespace vs
