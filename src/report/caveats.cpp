#include "report/caveats.h"

#include <fmt/format.h>

#include "core/interner.h"
#include "core/slots.h"
#include "report/cells.h"

namespace vkpool {

std::string caveats_text(const std::vector<Caveat>& caveats) {
  std::vector<std::string> texts;
  texts.reserve(caveats.size());
  for (const Caveat& caveat : caveats) texts.push_back(caveat.kind + ": " + caveat.text);
  return join(texts, " ");
}

void add_caveats(const std::vector<Caveat>& caveats, bool name_traces, List& list) {
  Interner<std::string> texts;
  std::vector<std::vector<std::string>> traces;
  for (const Caveat& caveat : caveats)
    grow_to(traces, texts.intern(caveat.text)).push_back(caveat.trace);
  for (uint32_t text = 0; text < texts.size(); ++text) {
    const std::string where =
        name_traces ? " on " + list_names(traces[text], traces[text].size()) : "";
    list.items.push_back({fmt::format("Caveat{}: {}", where, texts[text]), Tone::warning});
  }
}

}  // namespace vkpool
