// For our other packages. It may change between releases.
export { nativeDriver } from '#native';
