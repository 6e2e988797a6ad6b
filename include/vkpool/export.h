#ifndef VKPOOL_EXPORT_H
#define VKPOOL_EXPORT_H

/* Marks what vkpool's shared libraries export. A program that uses them defines nothing, whether it
 * links the shared or the static one. */
#ifndef VKPOOL_API
#if defined(_WIN32) && defined(VKPOOL_BUILDING)
#define VKPOOL_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define VKPOOL_API __attribute__((visibility("default")))
#else
#define VKPOOL_API
#endif
#endif

#endif
