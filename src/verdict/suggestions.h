#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "verdict/profile.h"

// The wording of a profile's suggestions.

namespace vkpool {

/// Scripts match a suggestion by this word.
std::string_view to_string(Waste waste);

/// Says what to change and what that saves. `brief` leaves out the hints.
std::string describe_suggestion(const ProfileReport& report, const Suggestion& suggestion,
                                bool brief);
/// Returns the `vkpool what-if` command that shows the suggestion.
std::string command_for(const ProfileReport& report, const Suggestion& suggestion);

/// These two are for all the supported suggestions together, where `peak_after_all` is set.
std::string describe_all_suggestions(const ProfileReport& report);
std::string command_for_all(const ProfileReport& report);

/// Says what the trace lacks for more suggestions. It is empty if it lacks nothing.
std::string describe_missing_evidence(const ProfileReport& report);

}  // namespace vkpool
