// Copies bytes that will have left the processor's cache before anything reads them.
#pragma once

#include <string_view>

namespace feedline {

// As memcpy. A long copy goes straight to memory, which spares reading what it overwrites: a third
// less traffic, and the copies of streamed files are bound by that.
void copy_past_cache(std::string_view from, void* to);

}  // namespace feedline
