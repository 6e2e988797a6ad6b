#pragma once

#include <string>
#include <string_view>

#include "core/json_file.h"
#include "render/document.h"

namespace vkpool {

/// Returns one HTML file that needs nothing else. `charts` is the data that its script draws.
std::string render_page(std::string_view command, const std::string& subject,
                        const Document& document, const Json& charts);

}  // namespace vkpool
