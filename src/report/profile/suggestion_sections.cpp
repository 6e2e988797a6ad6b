#include "report/profile/sections.h"
#include "verdict/suggestions.h"

namespace vkpool {

Document Sections::suggestion_sections(size_t most, bool brief) const {
  const Suggestions& found = report_.suggestions;
  Document document;
  const auto add = [&](const std::vector<Suggestion>& suggestions, Tone tone) {
    for (size_t each = 0; each < suggestions.size() && each < most; ++each) {
      append(document, {Paragraph{describe_suggestion(report_, suggestions[each], brief), tone},
                        Code{command_for(report_, suggestions[each])}});
    }
  };
  if (!found.supported.empty()) {
    const size_t count = found.supported.size();
    document.emplace_back(Heading{
        count > most ? fmt::format("Suggestions ({} of {})", most, count) : "Suggestions", 2});
    add(found.supported, Tone::strong);
    if (found.peak_after_all && !brief)
      append(document,
             {Paragraph{describe_all_suggestions(report_)}, Code{command_for_all(report_)}});
  }
  if (!found.unsupported.empty() && (!brief || found.supported.empty())) {
    document.emplace_back(Heading{"Worth checking, because the trace cannot tell", 2});
    add(found.unsupported, Tone::plain);
  }
  if (brief || !report_.trace.peak || !report_.has_looked_for_suggestions) return document;
  if (document.empty()) {
    append(document,
           {Heading{"Suggestions", 2},
            Paragraph{"None of the kinds of waste that vkpool looks for costs 1% or more "
                      "here. `vkpool what-if` replays any change that you have in mind."}});
  }
  if (const std::string missing = describe_missing_evidence(report_); !missing.empty())
    document.emplace_back(Paragraph{missing, Tone::faint});
  return document;
}

}  // namespace vkpool
