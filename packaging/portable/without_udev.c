/* Takes the place of libudev, which has no static form. hwloc wants it only for the names of disks, and does without
   when udev_new fails. */
#include <stdlib.h>

void* udev_new(void) { return NULL; }

void udev_unref(void) { abort(); }
void udev_device_new_from_subsystem_sysname(void) { abort(); }
void udev_device_get_property_value(void) { abort(); }
void udev_device_unref(void) { abort(); }
