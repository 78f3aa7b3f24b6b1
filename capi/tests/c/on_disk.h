#define ON_DISK 30
