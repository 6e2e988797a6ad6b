#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/trace_index.h"
#include "what_if/suggestion.h"

namespace vkpool {

/// The requests of each of these roles are one family, wherever they are made.
inline constexpr std::string_view kGradientsRole = "gradients";
inline constexpr std::string_view kUnusedGraphRole = "unused graph";

inline constexpr std::string_view kConcatenationTag = "aten::cat";

/// Whether the request is something that its program is meant to hold throughout, such as weights.
bool is_resident(const Trace& trace, uint32_t request);
/// Whether a forward pass made the request, and it outlived that pass.
bool is_result_of_model(const Trace& trace, uint32_t request);

/// Groups the requests by where they come from, and returns the `most` families with the most
/// bytes. Each is narrowed to one module if that tells its requests from others of their line.
std::vector<Family> largest_families(const TraceIndex& index, const std::vector<uint32_t>& requests,
                                     size_t most);

}  // namespace vkpool
